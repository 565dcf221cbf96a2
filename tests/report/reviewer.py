"""What a user does on the review's page."""

import polars as pl

IDLE = "body[data-ready] #trials:not([aria-busy=true])"


class Reviewer:
    def __init__(self, page, server):
        self.page, self.server = page, server
        page.goto(server.address)
        self.wait()

    def wait(self):
        self.page.wait_for_selector(IDLE)

    def leave(self):
        """Or else the page would reload, at no known time, after a run."""
        self.page.goto("about:blank")

    def press(self, keys):
        for key in keys.split():
            self.page.keyboard.press(key)
        self.wait()

    def find(self, words):
        self.page.fill("#trial-filter", words)
        self.press("Enter")

    def centre(self, selector, number):
        box = self.page.locator(selector).nth(number - 1).bounding_box()
        return box["x"] + box["width"] / 2, box["y"] + box["height"] / 2

    def select(self, number):
        self.page.mouse.click(*self.centre("#timeline .tick", number))
        self.wait()
        assert self.says("selection").startswith(f"Fixation {number} of")

    def drag(self, fixation, y):
        x, start = self.centre("#recorded .fixation", fixation)
        self.page.mouse.move(x, start)
        self.page.mouse.down()
        self.page.mouse.move(x, y, steps=3)
        self.page.mouse.up()
        self.wait()

    def says(self, element):
        return self.page.inner_text(f"#{element}")

    def moved(self):
        count = self.page.locator("#recorded .moved-halo").count()
        assert not count or f"also moved {count} other" in self.says("notice")
        return count

    def hues(self):
        """Of each fixation on the page: its line, modulo 4."""
        classes = self.page.locator("#timeline .tick").evaluate_all(
            "all => all.map(t => t.classList[1])"
        )
        return [None if name == "hue-none" else int(name[-1]) for name in classes]

    def saved(self, reader):
        file = self.server.folder / "corrections.csv"
        if not file.exists():
            return {}
        rows = pl.read_csv(file, infer_schema=False).filter(pl.col("reader").str.ends_with(reader))
        return dict(rows.select("fixation", "line").rows())

    def update_tables(self):
        with self.page.expect_navigation():
            self.page.click("#update")
        self.wait()
