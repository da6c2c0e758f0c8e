"""xlsx workbooks: one reader, behind a size guard."""
