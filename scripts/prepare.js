// npm runs this when it packs a clone or installs from git, which need a build. It also runs it on every `npm ci`,
// `npm install` and `npx` within a clone, which do not: there `npm start` builds, and setup.js itself calls `npm ci`.
import { realpathSync } from 'node:fs';
import { sep } from 'node:path';

const { INIT_CWD = '.', npm_command: command, npm_config_global: isGlobal } = process.env;
const isInClone = (realpathSync(INIT_CWD) + sep).startsWith(process.cwd() + sep);

if (!isInClone || isGlobal === 'true' || ['pack', 'publish', 'link'].includes(command)) await import('./setup.js');
