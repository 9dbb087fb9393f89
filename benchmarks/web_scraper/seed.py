# EVOLVE-BLOCK-START
import re

from bs4 import BeautifulSoup


def scrape_api_docs(html):
    """Takes whatever looks like a call, in a term or in code, for a signature."""
    functions = []
    for tag in BeautifulSoup(html, "html.parser").find_all(["dt", "code"]):
        if call := re.match(r"([\w.]+)\((.*)\)", tag.get_text()):
            parameters = [part.split("=")[0].strip() for part in call[2].split(",") if part.strip()]
            functions.append({"name": call[1], "parameters": parameters})
    return functions


# EVOLVE-BLOCK-END
