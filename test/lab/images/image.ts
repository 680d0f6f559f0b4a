import { join, normalize, relative } from "node:path";
import { execa } from "execa";

/** Keys are absolute paths in the image. */
export interface Layer {
  /** The file or folder on this machine to copy there. */
  files: Record<string, string>;
  /** Where each symbolic link points. */
  links?: Record<string, string>;
  /** Empty folders that any user may write to. */
  scratch?: string[];
}

export interface Image {
  name: string;
  /** What a cluster other than the lab pulls in its place. */
  official?: string;
  /** Fields of an OCI image's config. */
  config: { Entrypoint?: string[]; Cmd?: string[]; WorkingDir?: string; User?: string };
  /** Called only when the image is needed, so it may install things. */
  layers: () => Promise<Layer[]>;
}

/** `base` with more files in it. It has no official counterpart, so only the lab can run it. */
export function extendImage(
  base: Image,
  extra: { name: string; files: Layer["files"]; config?: Image["config"] },
): Image {
  return {
    name: extra.name,
    config: extra.config ?? base.config,
    layers: async () => [...(await base.layers()), { files: extra.files }],
  };
}

/**
 * Programs with the libraries that they load. What is under `prefix` moves to /usr/local and keeps
 * its layout, because a program finds its libraries relative to itself.
 */
export async function programFiles(prefix: string, programs: string[]): Promise<Layer["files"]> {
  const paths = programs.map((program) => join(prefix, program));
  const { stdout } = await execa("ldd", paths);
  const libraries = stdout.match(/\/.*(?= \(0x)/g)?.map((library) => normalize(library)) ?? [];
  const place = (path: string): string =>
    path.startsWith(`${prefix}/`) ? join("/usr/local", relative(prefix, path)) : path;
  return Object.fromEntries([...paths, ...libraries].map((path) => [place(path), path]));
}
