"""Rendering of pages, tables and figures to HTML, LaTeX and the terminal."""
