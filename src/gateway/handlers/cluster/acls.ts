// Answers as a Kafka without an authorizer does, which tools such as MirrorMaker know how to carry on from.
import { ErrorCode } from '../../../protocol/errors.ts';
import { CreateAcls, DeleteAcls, DescribeAcls } from '../../../protocol/generated/messages.ts';
import { defineHandler } from '../../handler.ts';

const DISABLED = { errorCode: ErrorCode.SECURITY_DISABLED, errorMessage: 'This broker has no ACLs.' };

export const describeAcls = defineHandler(DescribeAcls, [0, 3], () => DISABLED);

export const createAcls = defineHandler(CreateAcls, [0, 3], ({ creations }) => ({
  results: creations.map(() => DISABLED),
}));

export const deleteAcls = defineHandler(DeleteAcls, [0, 3], ({ filters }) => ({
  filterResults: filters.map(() => DISABLED),
}));
