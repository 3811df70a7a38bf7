"""The app: time until its page is usable, and a drag's round trip."""

import statistics
import time

from harness.browser import chromium, profile, running_app
from shapelift import sketch

_DRAG = """async (sketch) => {
  const { post } = await import("./shared/api.js");
  const [x, y] = sketch.primitives[101].end;
  const drag = await post("sketch/grab", { sketch, ref: `${sketch.primitives[101].id}.end`, at: [x, y] });
  const times = [];
  for (let step = 0; step < 200; step++) {
    const start = performance.now();
    await post("sketch/drag", { drag, to: [x + 3 * Math.sin(step / 9), y + 2 * Math.sin(step / 7)] });
    times.push(performance.now() - start);
  }
  return times;
}"""


def staircase(count):
    """Rectangles joined at their corners, all of one width, so that a drag moves every one."""
    draft = sketch.SketchBuilder()
    previous = None
    for step in range(count):
        lines = draft.rectangle((10 * step, 6 * step), (10 * step + 10, 6 * step + 6))
        if previous:
            draft.constrain("coincident", previous[1].end, lines[0].start)
            draft.constrain("equal", previous[0], lines[0])
        previous = lines
    return draft.solve().sketch


def main():
    chain = staircase(50)
    with chromium() as browser:
        page = profile(browser).new_page()
        start = time.perf_counter()
        with running_app() as (_, address):
            page.goto(address)
            page.wait_for_selector("#sketch:not([inert])")
            print(f"page usable after {time.perf_counter() - start:.2f} s (target 2 s)")
            times = page.evaluate(_DRAG, chain.to_dict())
    median = statistics.median(times)
    print(f"drag round trip at {len(chain.primitives)} primitives: median {median:.1f} ms (target 16 ms)")


if __name__ == "__main__":
    main()
