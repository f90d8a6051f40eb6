import { fileURLToPath } from 'node:url';
import js from '@eslint/js';
import { defineConfig } from 'eslint/config';
import globals from 'globals';
import ts from 'typescript-eslint';
import { importOrder } from './tools/lint/import-order.js';

// Each part of src/ imports only from those before it, and from those on its own line.
const layers = [
  'system',
  'protocol',
  'client',
  'catalog',
  'storage',
  'offload',
  'coordinator',
  'cluster',
  'security',
  ['options', 'options.ts'],
  'gateway',
  'admin',
  ['wiring', 'wiring.ts', 'broker.ts'],
  'restore.ts',
  'repair',
  'verify.ts',
  'index.ts',
  'compat',
  'doctor',
  'cli',
];
const source = fileURLToPath(new URL('src', import.meta.url));

export default defineConfig(
  { ignores: ['dist', 'src/protocol/generated', '.services'] },
  js.configs.recommended,
  ts.configs.recommended,
  { languageOptions: { globals: globals.node } },
  {
    files: ['src/**/*.{ts,tsx}'],
    extends: [ts.configs.recommendedTypeChecked],
    languageOptions: { parserOptions: { projectService: true } },
    plugins: { varve: { rules: { 'import-order': importOrder(source, layers) } } },
    rules: {
      '@typescript-eslint/explicit-function-return-type': ['error', { allowExpressions: true }],
      'varve/import-order': 'error',
    },
  },
);
