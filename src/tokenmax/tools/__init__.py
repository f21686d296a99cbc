"""`tokenmax tools`: what each tool cuts against a fair baseline, and whether answers survive."""
