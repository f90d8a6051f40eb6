// What Linux knows of a process.
import { readFileSync } from 'node:fs';

/** USER_HZ, the unit of the times in /proc. */
const TICKS_PER_SECOND = 100;
const StatField = {
  userTime: 14,
  systemTime: 15,
  childrenUserTime: 16,
  childrenSystemTime: 17,
  startTime: 22,
} as const;

function statSeconds(pid: number, ...fields: number[]): number {
  const stat = readFileSync(`/proc/${pid}/stat`, 'latin1');
  // The second field is the program's name, which may hold spaces.
  const fromThird = stat.slice(stat.lastIndexOf(')') + 2).split(' ');
  return fields.reduce((ticks, field) => ticks + Number(fromThird[field - 3]), 0) / TICKS_PER_SECOND;
}

/** User and system time of all threads, those that have ended included. */
export function cpuSeconds(pid: number): number {
  return statSeconds(pid, StatField.userTime, StatField.systemTime);
}

/** Of the children that have ended. */
export function childrenCpuSeconds(pid: number): number {
  return statSeconds(pid, StatField.childrenUserTime, StatField.childrenSystemTime);
}

export function ageSeconds(pid: number): number {
  return parseFloat(readFileSync('/proc/uptime', 'latin1')) - statSeconds(pid, StatField.startTime);
}

export function residentMib(pid: number): { now: number; peak: number } {
  const status = readFileSync(`/proc/${pid}/status`, 'latin1');
  const mib = (name: string) => Number(new RegExp(`^${name}:\\s*(\\d+) kB`, 'm').exec(status)?.[1]) / 1024;
  return { now: mib('VmRSS'), peak: mib('VmHWM') };
}

/** What it has written to files and sockets alike. */
export function writtenBytes(pid: number): number {
  return Number(/^wchar: (\d+)/m.exec(readFileSync(`/proc/${pid}/io`, 'latin1'))?.[1]);
}
