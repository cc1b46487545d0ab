import { afterEach, expect, test, vi } from 'vitest';
import { loadDotEnv } from '../../../src/platform/config/optional-file.js';
import { scratch } from '../../support/scratch.js';

afterEach(() => vi.unstubAllEnvs());

test('.env fills in what the environment lacks', () => {
  vi.stubEnv('BULLPEN_TEST_NEW', undefined);
  vi.stubEnv('BULLPEN_TEST_SET', 'real');
  loadDotEnv(scratch({ '.env': '\ufeffBULLPEN_TEST_NEW="a b"\r\nBULLPEN_TEST_SET=file\r\n' }));
  expect([process.env.BULLPEN_TEST_NEW, process.env.BULLPEN_TEST_SET]).toEqual(['a b', 'real']);
});

test('no .env, or a folder of that name, changes nothing', () => {
  const before = { ...process.env };
  loadDotEnv(scratch());
  loadDotEnv(scratch({ '.env/pyvenv.cfg': 'home=x' }));
  expect({ ...process.env }).toEqual(before);
});
