/** The bytes of a refusal, for a connection that the HTTP server does not hold. */
export function closingReply(status: string, error: string, message: string): string {
  const body = JSON.stringify({ error, message });
  const head = `HTTP/1.1 ${status}\r\nConnection: close\r\nContent-Type: application/json\r\n`;
  return `${head}Content-Length: ${Buffer.byteLength(body)}\r\n\r\n${body}`;
}
