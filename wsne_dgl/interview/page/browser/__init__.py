"""What the browser runs. ask.html gathers the other files into one page, so there is nothing to build or fetch."""
