/** The isolation level that hides open and aborted transactions. */
export const READ_COMMITTED = 1;
