"""Tables in and out: delimited text, workbooks, Parquet and DataFrames."""
