// The files that a person drops or picks, each with its path inside the folder it came in.
const CLUTTER = /(^|\/)(\.|~\$|Thumbs\.db$|desktop\.ini$|__MACOSX\/)/i; // what systems and Office leave in folders

const withoutClutter = (files) => files.filter(({ path }) => !(path.includes("/") && CLUTTER.test(path.slice(path.indexOf("/")))));

export const pickedFiles = (input) => withoutClutter([...input.files].map((file) => ({ file, path: file.webkitRelativePath || file.name })));

export async function droppedFiles(transfer) {
  const items = [...transfer.items].filter((item) => item.kind === "file");
  const found = items.map((item) => {
    const entry = item.webkitGetAsEntry();
    const file = item.getAsFile();
    return entry?.isDirectory ? filesUnder(entry) : [{ file, path: file.name }];
  });
  return withoutClutter((await Promise.all(found)).flat());
}

/** What cannot be read comes back with no `file`, so that it is reported. */
async function filesUnder(entry) {
  const path = entry.fullPath.slice(1);
  try {
    if (entry.isFile) return [{ path, file: await new Promise((resolve, reject) => entry.file(resolve, reject)) }];
    const reader = entry.createReader();
    const children = [];
    for (let batch; (batch = await new Promise((resolve, reject) => reader.readEntries(resolve, reject))).length; ) {
      children.push(...batch); // a folder is listed 100 entries at a time
    }
    return (await Promise.all(children.map(filesUnder))).flat();
  } catch {
    return [{ path }];
  }
}
