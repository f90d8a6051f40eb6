/** In the data directory while a repair is at work, and after one was cut short. */
export const REPAIR_FOLDER = 'repairing';
