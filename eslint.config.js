import js from '@eslint/js';
import { defineConfig } from 'eslint/config';
import globals from 'globals';
import ts from 'typescript-eslint';

// A folder imports only from those before it.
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
  'gateway',
  'admin',
  'compat',
  'doctor',
  'cli',
];

export default defineConfig(
  { ignores: ['dist', 'src/protocol/generated', '.services'] },
  js.configs.recommended,
  ts.configs.recommended,
  { languageOptions: { globals: globals.node } },
  {
    files: ['src/**/*.{ts,tsx}'],
    extends: [ts.configs.recommendedTypeChecked],
    languageOptions: { parserOptions: { projectService: true } },
    rules: { '@typescript-eslint/explicit-function-return-type': ['error', { allowExpressions: true }] },
  },
  layers.slice(0, -1).map((layer, index) => ({
    files: [`src/${layer}/**/*.{ts,tsx}`],
    rules: {
      'no-restricted-imports': ['error', { patterns: layers.slice(index + 1).map((later) => `../**/${later}/*`) }],
    },
  })),
);
