"""acceptance.html: the report that someone signs. It holds no script, and loads nothing."""
