"""A compiled network as frozen tables, its file, and the folder that holds it with its reports."""
