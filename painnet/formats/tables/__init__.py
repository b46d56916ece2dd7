"""Tables in text, Parquet and workbooks, as people save them."""
