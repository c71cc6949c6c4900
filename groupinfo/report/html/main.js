const report = JSON.parse(byId("data").textContent);
const [groups, members, tensors, steps] = ["groups", "members", "tensors", "steps"].map(
  (name) => new Table(name, report.tables[name]),
);
const blocks = report.layout.blocks.map(([name, label, role, low, high, first, last, grows, shrinks, paint]) => {
  return { name, label: label ?? name, role, low, high, first, last, grows, shrinks, paint };
});

function indexed(records, column) {
  const index = new Map();
  for (const record of records) index.get(record[column])?.push(record) ?? index.set(record[column], [record]);
  return (value) => index.get(value) ?? [];
}

const tensorsNamed = indexed(tensors.records, "name");
const membershipsOf = indexed(members.records, "name");
const membersOf = indexed(members.records, "group");
const sharing = new Map(report.sharing);
const groupsNamed = indexed(groups.records, "name");

const bytesInFull = (bytes) => (bytes < 1024 ? formatSize(bytes) : `${formatSize(bytes)} (${grouped(bytes)} bytes)`);
const span = (first, last) => (first === last ? `step ${first}` : `steps ${first} to ${last}`);
const tensorOf = (block) => (block.role in ROOMS ? undefined : tensorsNamed(block.name)[0]);

const ROOMS = {
  scratch: "Scratch for",
  body: "Room for the branches or the loop of",
  members: "The members, side by side, of",
  reserved: "Reserved for the group of",
};

function describe({ block, step }) {
  if (!block) {
    const { name, op, live_bytes } = steps.records[step];
    return [`Step ${step}: ${name} (${op})`, `${bytesInFull(live_bytes)} alive`];
  }
  const tensor = tensorOf(block);
  if (!tensor) {
    const place = `offset ${grouped(block.low)}, ${span(block.first, block.last)}`;
    return [`${ROOMS[block.role] ?? "Room for"} ${block.name}`, bytesInFull(block.high - block.low), place];
  }
  const [group] = groupsNamed(tensor.name);
  const size = `${tensor.exact ? "" : "at most "}${bytesInFull(tensor.bytes ?? block.high - block.low)}`;
  const memberships = membershipsOf(tensor.name).slice(0, 4);
  return [
    tensor.name,
    `${size}, ${tensor.dtype} ${tensor.shape ?? ""}`,
    `offset ${grouped(tensor.offset)}, ${span(tensor.first_step, tensor.last_step)}`,
    sharing.get(tensor.name),
    group && `the result of a group; ${group.copied_bytes ? formatSize(group.copied_bytes) : "nothing"} is copied`,
    ...memberships.map((member) => `member of ${member.group}, ${member.reason ?? "zero-copy"}`),
  ].filter(Boolean);
}

/** The names of the blocks that a row stands for. */
function namesOf(table, record) {
  if (table === groups) return [record.name, ...membersOf(record.name).map((member) => member.name)];
  return table === steps ? [record.name, ...report.results[record.step]] : [record.name];
}

function pickRow(table, record) {
  const names = new Set(namesOf(table, record));
  // A view or a slice may have no block of its own, only a lifetime inside another's.
  const hidden = !blocks.some((block) => isAmong(block, names));
  layout.mark(names, record.step ?? (hidden ? (tensorsNamed(record.name)[0]?.first_step ?? undefined) : undefined));
  layout.goToMarked();
}

function pickInLayout(picked) {
  if (!picked) {
    layout.mark([]);
    return tables.open(tables.table, null);
  }
  const tensor = picked.block && tensorOf(picked.block);
  const [table, record] = tensor ? [tensors, tensor] : [steps, steps.records[picked.step ?? picked.block.first]];
  if (!table.shown.includes(record)) search((byId("search").value = ""));
  layout.mark(namesOf(table, record), record.step);
  tables.open(table, record);
}

function search(text) {
  const query = text.trim().toLowerCase();
  for (const table of tables.tables) table.filter(query);
  const found = [tensors, members, groups].flatMap((table) => table.shown.map((record) => record.name));
  const writers = steps.shown.filter(({ name, op }) => `${name}\n${op}`.toLowerCase().includes(query));
  layout.highlight(query ? new Set([...found, ...writers.flatMap((record) => namesOf(steps, record))]) : null);
  tables.open([tables.table, tensors, ...tables.tables].find((table) => table.shown.length) ?? tables.table, null);
}

const live = steps.records.map((step) => step.live_bytes);
const layout = new Layout({ ...report.layout, blocks, live }, describe, pickInLayout);
const tables = new Tables([tensors, groups, members, steps], pickRow);
tensors.sortBy("bytes", "number");
groups.sortBy("bytes", "number");
tables.open(tensors);
byId("search").oninput = (event) => search(event.target.value);
