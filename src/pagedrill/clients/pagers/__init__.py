"""Where a live drill reads its pages and tickets."""
