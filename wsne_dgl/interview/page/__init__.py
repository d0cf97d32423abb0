"""The page of `wsne ask`: an interview in a browser, kept on disk as it goes."""
