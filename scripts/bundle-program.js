// Node takes longer to find and load hundreds of modules than `bullpen kill` takes to cancel a hundred orders, so the
// command line is bundled, with the libraries that every command loads.
import { readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { build } from 'esbuild';

// The worker and the server load these too. What only the command line uses is a devDependency, and so is inlined.
// zod is imported as `* as z` throughout, since `{ z }` would bring all its translations along.
const INLINED = ['csv-parse', 'ioredis', 'kysely', 'luxon', 'uuid', 'yaml', 'zod'];
// The CommonJS ones among them ask for Node's own modules with it.
const REQUIRE = "import { createRequire as requireAt } from 'node:module'; const require = requireAt(import.meta.url);";

function licencesOf(inputs) {
  const folders = new Set(inputs.flatMap((file) => /^.*node_modules\/(@[^/]+\/)?[^/]+/.exec(file)?.[0] ?? []));
  return [...folders].sort().map((folder) => {
    const { name, version, license } = JSON.parse(readFileSync(join(folder, 'package.json'), 'utf8'));
    const file = readdirSync(folder).find((entry) => /^licen[cs]e/i.test(entry));
    return `${name} ${version} (${license})\n\n${file ? readFileSync(join(folder, file), 'utf8') : ''}`;
  });
}

/** `outdir` must be two folders deep, as dist/cli is: some modules find the package's files from their own place. */
export async function bundleProgram(outdir) {
  const { dependencies } = JSON.parse(readFileSync('package.json', 'utf8'));
  const { metafile } = await build({
    entryPoints: ['dist/cli/main.js', 'dist/cli/sweep-helper.js'],
    outdir,
    bundle: true,
    splitting: true,
    format: 'esm',
    platform: 'node',
    external: Object.keys(dependencies).filter((name) => !INLINED.includes(name)),
    banner: { js: REQUIRE },
    metafile: true,
    logLevel: 'error',
  });
  for (const name of readdirSync(outdir)) if (!(`${outdir}/${name}` in metafile.outputs)) rmSync(join(outdir, name));
  writeFileSync(join(outdir, 'LICENSES.txt'), licencesOf(Object.keys(metafile.inputs)).join('\n\n'));
}
