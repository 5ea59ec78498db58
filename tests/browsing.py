"""Checks of a page in Chromium."""

from axe_playwright_python.sync_playwright import Axe


def serious_findings(page, within=None, rules=None):
    """Of axe-core: each rule that fails, with the first element that breaks it."""
    options = {"resultTypes": ["violations"], **({"runOnly": rules} if rules else {})}
    found = Axe().run(page, within, options).response["violations"]
    serious = (each for each in found if each["impact"] in ("serious", "critical"))
    return {each["id"]: (len(each["nodes"]), each["nodes"][0]["html"][:300]) for each in serious}


def cut_labels(page):
    """The text that reaches beyond its chart."""
    return page.evaluate("""() => [...document.querySelectorAll(".chart text")].filter(text => {
        const own = text.getBoundingClientRect();
        const chart = text.closest("svg").getBoundingClientRect();
        return own.width && (own.left < chart.left - 1 || own.right > chart.right + 1
            || own.top < chart.top - 1 || own.bottom > chart.bottom + 1);
    }).map(text => `${text.closest("svg").ariaLabel}: ${text.textContent}`)""")
