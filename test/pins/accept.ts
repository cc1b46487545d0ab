// Pins what has been added to the public surface, and never drops a line. Run it with `npm run pins`.
import { writeFileSync } from 'node:fs';
import { compare, SURFACE_NAMES } from './surface.js';

for (const name of SURFACE_NAMES) {
  const { file, lines, lost, added, cure } = await compare(name);
  writeFileSync(file, `${[...lines, ...lost].sort().join('\n')}\n`);
  console.log(`${name}: ${added.length} added`);
  if (lost.length === 0) continue;
  console.error([cure, ...lost].join('\n  '));
  process.exitCode = 1;
}
