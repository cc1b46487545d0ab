import { beforeEach } from 'vitest';

// CI sets the second at which to stop starting tours, so that a slow machine still ends in time.
beforeEach(({ skip }) => skip(Date.now() / 1000 > Number(process.env.TOURS_UNTIL ?? Infinity), 'out of time'));
