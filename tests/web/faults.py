"""Requests that fail or wait. A pattern is a regular expression for "METHOD /path".

The page's own `fetch` is wrapped, since a request can slip past a new route of Playwright's.
"""

from contextlib import contextmanager

WRAP_FETCH = """{
    const send = fetch;
    window.fetch = async (address, options) => {
        const request = `${options?.method ?? "GET"} ${new URL(address, location).pathname}`;
        const fits = (pattern) => pattern && request.match(`^(${pattern})$`);
        if (fits(sessionStorage.failing)) throw new TypeError("Failed to fetch");
        if (fits(window.holding)) {
            window.holding = null;
            await new Promise((resume) => (window.release = resume));
        }
        return send(address, options);
    };
}"""


def fail_requests(page, pattern):
    """In place of any earlier pattern, and through reloads."""
    page.evaluate("pattern => sessionStorage.failing = pattern", pattern)


def mend_requests(page):
    fail_requests(page, "")


def stop_following(page):
    """Keep a page from learning of other people's marks, as if they were a second old."""
    fail_requests(page, "GET .*/marks")


@contextmanager
def held_back(page, pattern, cause):
    """The request that `cause()` leads to waits until the end of the block."""
    page.evaluate("pattern => window.holding = pattern", pattern)
    cause()
    page.wait_for_function("() => window.release")
    yield
    page.evaluate("() => window.release()")
