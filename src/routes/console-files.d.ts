/** Made by scripts/build-console.mjs. */
declare module "*/dist/console.js" {
  /** Each file's text by its name, which holds a hash of that text. */
  export const files: Record<string, string>;
}
