"""How any page, table or plot is drawn: terminal, HTML, LaTeX and Markdown. It knows no study."""
