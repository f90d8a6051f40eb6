import base from '../../ava.config.js';

const files = ['test/compat/*.test.ts'];
if (process.env.VARVE_TEST_BROKER && !process.env.VARVE_TEST_ADMIN) {
  files.push('!test/compat/varve-only.test.ts');
  console.error("Leaving out test/compat/varve-only.test.ts: it needs Varve's admin URL in VARVE_TEST_ADMIN.");
}

export default { ...base, files };
