// Writes the layout faults of each iframe's page to the pre element, or "no faults".

function listTextBoxes(document) {
  const walker = document.createTreeWalker(document.body, NodeFilter.SHOW_TEXT), boxes = [];
  while (walker.nextNode()) {
    const range = document.createRange();
    range.selectNodeContents(walker.currentNode);
    const box = range.getBoundingClientRect();
    if (walker.currentNode.data.trim() && box.width) boxes.push({element: walker.currentNode.parentElement, box});
  }
  return boxes;
}

function* listFaults(document) {
  const root = document.documentElement;
  if (root.scrollWidth > root.clientWidth) yield "the page scrolls horizontally";
  if (document.querySelector('script, img, [src], [href]:not([href^="#"])')) yield "the page has a script or a resource";
  if (document.querySelector("main").offsetWidth < 0.9 * root.clientWidth) yield "the page does not use its width";
  for (const {element, box} of listTextBoxes(document)) {
    for (const container of [element.closest("th, td, dt, dd"), element.closest(".panel, .card, body")]) {
      const limit = container?.getBoundingClientRect() ?? box;
      if (box.left < limit.left - 1 || box.right > limit.right + 1 || box.bottom > limit.bottom + 2) {
        yield `"${element.textContent}" overflows its ${container.tagName}`;
      }
    }
  }
  for (const label of document.querySelectorAll(".chart:not(.slanted) .x-ticks span + span")) {
    if (label.getBoundingClientRect().left < label.previousElementSibling.getBoundingClientRect().right) {
      yield `the label "${label.textContent}" overlaps the previous one`;
    }
  }
  const plots = [...document.querySelectorAll(".plot")];
  if (plots.length < 2 || plots.some(plot => plot.getBoundingClientRect().width < 170)) yield "a plot is missing or too narrow";
}

onload = () => {
  const faults = [...document.querySelectorAll("iframe")].flatMap(frame =>
    [...listFaults(frame.contentDocument)].slice(0, 5).map(fault => `${frame.title} at ${frame.width} px: ${fault}`));
  document.querySelector("pre").textContent = faults.join("\n") || "no faults";
};
