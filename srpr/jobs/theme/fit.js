// Fits tables and figures to the screen. Without this script, what is too wide scrolls sideways.

const LEAST_SCALE = 0.5; // of a figure. Any smaller, and its labels cannot be read
const SHORT = 20; // characters. A cell that has no more stays on one line
const NARROWEST_PROSE = 200; // pixels, for a cell that holds a sentence
const ROOMY = 700; // pixels. With so much room, a table's cells wrap before it is laid out row by row
const SENTENCE = 50; // characters

function element(tag, className, ...children) {
  const made = Object.assign(document.createElement(tag), { className });
  made.append(...children);
  return made;
}

// The cell at each row and column. One that spans several is in each of them.
function gridOf(rows) {
  const grid = [...rows].map(() => []);
  [...rows].forEach((row, top) => {
    let left = 0;
    for (const cell of row.cells) {
      while (grid[top][left]) left++;
      for (const line of grid.slice(top, top + cell.rowSpan)) {
        for (let across = 0; across < cell.colSpan; across++) line[left + across] = cell;
      }
    }
  });
  return grid;
}

const textOf = (cell) => cell?.textContent.trim() ?? "";
const isBare = (cell) => /^(-?[\d.]+|True|False)$/.test(textOf(cell)); // it means nothing without its name
const contentOf = (cell) => [...cell.cloneNode(true).childNodes];

// The same table with a block for each row, in which each value stands under the name of its column.
function stacked(table) {
  const head = gridOf(table.tHead?.rows ?? []);
  const blocks = gridOf(table.tBodies[0].rows).map((cells) => {
    const naming = Math.max(1, cells.filter((cell) => cell.tagName === "TH").length);
    const title = cells.slice(0, naming).flatMap((cell, column) => {
      const needsName = cell.tagName === "TD" || isBare(cell);
      const name = needsName ? element("small", "", `${textOf(head.at(-1)?.[column])} `) : "";
      return [column ? ", " : "", name, ...contentOf(cell)];
    });
    const values = cells.flatMap((cell, column) => {
      if (column < naming || !textOf(cell)) return [];
      const heading = (line) => `${isBare(line[column]) ? textOf(line[naming - 1]) : ""} ${textOf(line[column])}`.trim();
      const name = head.map(heading).filter(Boolean).join(": ");
      const size = textOf(cell).length > SHORT ? "long" : "short";
      return element("div", size, element("small", "", name), element("div", "", ...contentOf(cell)));
    });
    return element("div", "row", element("div", "title", ...title), ...values);
  });
  return element("div", "stacked", ...blocks);
}

function fitTable(table) {
  const cells = [...table.querySelectorAll("td")];
  const blocks = stacked(table);
  for (const cell of cells) cell.classList.toggle("short", textOf(cell).length <= SHORT);
  table.after(blocks);
  return () => {
    table.hidden = false;
    blocks.hidden = true;
    const room = table.parentElement.clientWidth;
    table.classList.remove("wrapped");
    table.classList.toggle("wrapped", room >= ROOMY && table.offsetWidth > room);
    const isSqueezed = cells.some((cell) => textOf(cell).length > SENTENCE && cell.offsetWidth < NARROWEST_PROSE);
    table.hidden = isSqueezed || table.offsetWidth > room;
    blocks.hidden = !table.hidden;
  };
}

function fitFigure(image) {
  const frame = image.parentElement;
  const hint = element("small", "hint", "Swipe sideways for the rest of this figure, or tap it.");
  frame.after(hint);
  return () => {
    image.style.minWidth = `${Math.ceil(LEAST_SCALE * image.naturalWidth)}px`;
    hint.hidden = frame.scrollWidth <= frame.clientWidth;
  };
}

addEventListener("load", () => {
  const tables = [...document.querySelectorAll("article :is(table.dataframe, .table-wrapper > table)")];
  const figures = [...document.querySelectorAll(".cell_output .image-reference > img")];
  const fits = [...tables.filter((table) => table.tBodies.length).map(fitTable), ...figures.map(fitFigure)];
  const fitAll = () => fits.forEach((fit) => fit());
  fitAll();
  // Fitting moves the section that a link leads to. A page that is reloaded, or come back to, keeps its reader's place.
  if (performance.getEntriesByType("navigation")[0]?.type === "navigate") {
    document.querySelector(":target")?.scrollIntoView({ behavior: "instant" });
  }
  addEventListener("resize", fitAll);
});
