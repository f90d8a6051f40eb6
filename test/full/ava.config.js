import base from '../../ava.config.js';

// Each file starts servers of its own, and the first run downloads them.
export default { ...base, files: ['test/full/**/*.test.ts'], concurrency: 2, timeout: '15m' };
