// Writes the bundle and its licence notices. With --check, it only says whether they are up to date.

import { readFileSync, readdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { buildSync } from "esbuild";

const here = fileURLToPath(new URL(".", import.meta.url));
const vendor = join(here, "../runner/web/static/vendor");
const read = (...path) => readFileSync(join(...path), "utf8");

const { outputFiles, metafile } = buildSync({
  absWorkingDir: here,
  entryPoints: ["codemirror.js"],
  banner: { js: "// CodeMirror, built by `make editor`. Its licences are in codemirror.LICENSE.txt." },
  bundle: true,
  minify: true,
  format: "esm",
  target: "es2022",
  metafile: true,
  write: false,
});

function notice(folder) {
  const { name, version } = JSON.parse(read(here, folder, "package.json"));
  const file = readdirSync(join(here, folder)).find((one) => /^licen[cs]e/i.test(one));
  if (!file) throw new Error(`${name} has no licence file`);
  return `${name} ${version}\n\n${read(here, folder, file).trim()}\n`;
}

const folders = Object.keys(metafile.inputs).flatMap((path) => path.match(/^.*node_modules\/(?:@[^/]+\/)?[^/]+/) ?? []);
const files = {
  "codemirror.js": outputFiles[0].text,
  "codemirror.LICENSE.txt": [...new Set(folders)].sort().map(notice).join(`\n${"-".repeat(80)}\n\n`),
};

for (const [name, text] of Object.entries(files)) {
  if (!process.argv.includes("--check")) writeFileSync(join(vendor, name), text);
  else if (read(vendor, name) !== text) {
    console.error(`runner/web/static/vendor/${name} is out of date: run \`make editor\``);
    process.exitCode = 1;
  }
}
