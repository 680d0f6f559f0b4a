export interface Post {
  url: string;
  headers?: Record<string, string>;
  body: string;
}
