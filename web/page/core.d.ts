// The part of what Emscripten writes as core.js that the worker uses.

export interface Core {
  answer(request: string, onProgress: (step: string, done: number) => void): string;
  FS: {
    chdir(path: string): void;
    isDir(mode: number): boolean;
    filesystems: {
      MEMFS: { expandFileStorage: (node: { contents: Uint8Array | null }, size: number) => void };
    };
    mkdirTree(path: string): void;
    readdir(path: string): string[];
    readFile(path: string): Uint8Array;
    stat(path: string): { mode: number };
    unlink(path: string): void;
    writeFile(path: string, bytes: Uint8Array, options: { canOwn: boolean }): void;
  };
}

export default function createCore(): Promise<Core>;
