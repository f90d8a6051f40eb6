/** As Kafka places a group or a transaction: by Java's `String.hashCode`. Tools that read the topic rely on it. */
export function partitionFor(key: string, partitionCount: number): number {
  let hash = 0;
  for (let i = 0; i < key.length; i++) hash = (Math.imul(hash, 31) + key.charCodeAt(i)) | 0;
  return (Math.abs(hash) & 0x7fffffff) % partitionCount;
}
