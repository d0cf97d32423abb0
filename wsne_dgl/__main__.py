"""`python -m wsne_dgl`, which is also how torchrun starts the command."""

from wsne_dgl.cli.main import run_program

run_program()
