"""The spreadsheet reader: delimited text, workbooks, records and data sets, to rows with named columns."""
