const ROW_PIXELS = 26;
const SPARE_ROWS = 8;
const COLUMN_WIDTHS = { number: "7.5em", flag: "6.5em", word: "13em" };

const collator = new Intl.Collator("en", { numeric: true });

/** One table of the report: its rows as records, and the order that they are shown in. */
class Table {
  constructor(name, { columns, rows }) {
    Object.assign(this, { name, columns, sorting: null, query: "" });
    this.records = rows.map((row) => Object.fromEntries(columns.map(([column], index) => [column, row[index]])));
    this.shown = this.sorted = this.records;
  }

  /** Numbers go largest first and text from A, and the other way round the second time. What is missing stays last. */
  sortBy(column, kind) {
    const first = kind === "number" || kind === "flag" ? -1 : 1;
    const direction = this.sorting?.column === column ? -this.sorting.direction : first;
    const compare = first < 0 ? (a, b) => a - b : collator.compare;
    this.sorting = { column, direction };
    this.sorted = this.records.toSorted(({ [column]: a }, { [column]: b }) =>
      a === null || b === null ? (a === null) - (b === null) : direction * compare(a, b),
    );
    this.filter(this.query);
  }

  filter(query) {
    const matches = (value) => typeof value === "string" && value.toLowerCase().includes(query);
    this.query = query;
    this.shown = query ? this.sorted.filter((record) => Object.values(record).some(matches)) : this.sorted;
  }
}

function cellText(value) {
  if (typeof value === "number") return grouped(value);
  if (typeof value === "boolean") return value ? "yes" : "no";
  return value ?? "";
}

/** The tabs and the open table. Only the rows in view exist as elements, however long the table is. */
class Tables {
  constructor(tables, onPick) {
    Object.assign(this, { tables, onPick, selected: null });
    this.scroller = byId("scroller");
    this.scroller.onscroll = () => this.drawRows();
    new ResizeObserver(() => this.drawRows()).observe(this.scroller);
  }

  open(table, record = this.selected) {
    Object.assign(this, { table, selected: record });
    this.drawTabs();
    this.drawHeader();
    this.drawRows();
    this.scroller.scrollTop = (table.shown.indexOf(record) - 2) * ROW_PIXELS;
    this.drawRows();
  }

  drawTabs() {
    const tabs = this.tables.map((table) => {
      const count = (table.query ? `${grouped(table.shown.length)} of ` : "") + grouped(table.records.length);
      const properties = { role: "tab", ariaSelected: table === this.table, onclick: () => this.open(table) };
      return element("button", properties, `${table.name[0].toUpperCase()}${table.name.slice(1)} (${count})`);
    });
    replaceKeepingFocus(byId("tabs"), tabs);
  }

  drawHeader() {
    const { table } = this;
    const cells = table.columns.map(([column, kind]) => {
      const onclick = () => {
        table.sortBy(column, kind);
        this.open(table, null);
      };
      const words = column.replaceAll("_", " ");
      const cell = element("th", { className: kind, title: words }, element("button", { onclick }, words));
      if (kind in COLUMN_WIDTHS) cell.style.width = `max(${COLUMN_WIDTHS[kind]}, ${words.length * 0.62 + 2.6}em)`;
      if (table.sorting?.column === column) cell.ariaSort = table.sorting.direction > 0 ? "ascending" : "descending";
      return cell;
    });
    replaceKeepingFocus(this.scroller.querySelector("thead tr"), cells);
  }

  drawRows() {
    const { table, scroller } = this;
    const fitting = Math.ceil(scroller.clientHeight / ROW_PIXELS) + 2 * SPARE_ROWS;
    const wanted = Math.floor(scroller.scrollTop / ROW_PIXELS) - SPARE_ROWS;
    const start = Math.max(0, Math.min(wanted, table.shown.length - fitting));
    const records = table.shown.slice(start, start + fitting);
    const spacer = (rows) => {
      const row = element("tr", { ariaHidden: true });
      row.style.height = `${rows * ROW_PIXELS}px`;
      return row;
    };
    const rows = records.map((record) => this.row(record));
    const below = table.shown.length - start - rows.length;
    scroller.querySelector("tbody").replaceChildren(spacer(start), ...rows, spacer(below));
  }

  row(record) {
    const cells = this.table.columns.map(([column, kind]) => {
      const [value, text] = [record[column], cellText(record[column])];
      const title = column.endsWith("bytes") && value !== null ? formatSize(value) : text;
      return element("td", { className: kind, title }, column === "bytes" && value === null ? "unknown" : text);
    });
    const onclick = () => {
      if (!getSelection().isCollapsed) return;
      this.selected = record;
      this.drawRows();
      this.onPick(this.table, record);
    };
    return element("tr", { className: "row", ariaSelected: record === this.selected, onclick }, ...cells);
  }
}

function replaceKeepingFocus(parent, children) {
  const focused = [...parent.children].findIndex((child) => child.contains(document.activeElement));
  parent.replaceChildren(...children);
  (children[focused]?.querySelector("button") ?? children[focused])?.focus();
}
