import base from '../../ava.config.js';

export default { ...base, files: ['test/compat/compat.test.ts'] };
