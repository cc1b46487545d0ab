// Prints the totals in vitest's JSON reports, and fails unless tests ran and all passed.
import { existsSync, readFileSync } from 'node:fs';

const reports = process.argv.slice(2).filter(existsSync);
const files = reports.flatMap((report) => JSON.parse(readFileSync(report, 'utf8')).testResults);
const count = (tests, status) => tests.filter((test) => test.status === status).length;
const tests = files.flatMap((file) => file.assertionResults);
// A file that fails to load, or fails in a hook, has no failed test of its own.
const broken = files.filter((file) => file.status === 'failed' && count(file.assertionResults, 'failed') === 0);

const passed = count(tests, 'passed');
const failed = count(tests, 'failed') + broken.length;
if (files.length === 0) console.log('No tests ran.');
const skipped = tests.length - passed - count(tests, 'failed');
if (skipped > 0) console.log(`${skipped} skipped, for lack of time or of the shared data`);
console.log(`${passed} passed, ${failed} failed`);
process.exitCode = passed > 0 && failed === 0 ? 0 : 1;
