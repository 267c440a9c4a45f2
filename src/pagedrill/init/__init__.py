"""`pagedrill init`: a folder to drill in, with a site drafted from the vendor's files."""
