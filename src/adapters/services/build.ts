import { existsSync, readFileSync } from 'node:fs';
import { packageFile } from './layout.js';

const packageJson = <T>(name: string): T | undefined =>
  existsSync(packageFile(name)) ? (JSON.parse(readFileSync(packageFile(name), 'utf8')) as T) : undefined;

/** The package's version, and the hash of the source that the build script left. */
export function buildName(): string {
  const sources = packageJson<{ sources: string | null }>('dist/.build.json')?.sources;
  return `${packageJson<{ version: string }>('package.json')?.version}+${sources?.slice(0, 8) ?? 'unbuilt'}`;
}
