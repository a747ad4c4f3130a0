import js from '@eslint/js';
import typescript from 'typescript-eslint';

export default typescript.config(
  { ignores: ['lib', 'dist'] },
  js.configs.recommended,
  typescript.configs.recommended
);
