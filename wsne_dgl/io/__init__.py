"""Users' files and objects in, and tables out. Nothing here knows of models."""
