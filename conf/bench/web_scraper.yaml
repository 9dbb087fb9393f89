# @package _global_
bench:
  folder: web_scraper
  function: scrape_api_docs
  source: generated  # or a folder of NAME.html and NAME.json
  pages: 24  # generated for the search, and as many for the final test

evaluator:
  timeout: 120
  memory_mb: 512

prompt:
  task: >-
    Extract the functions that a page of API documentation defines. scrape_api_docs(html) returns a list of dicts, each
    with a "name" and a list of "parameters": their names in order, without types or defaults. A function that the page
    only mentions or calls does not belong. The score is F1 over all pages, where a function earns half for its name, and
    half if its parameters are exact too. The best program is tested on other pages, some in layouts that you have not
    seen. Beautiful Soup is installed, with html.parser. There is no network. Some of the pages follow.
