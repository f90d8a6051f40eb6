import { z } from 'zod/v3';
import { size } from '../../options/values.ts';
import { VarveError } from '../../system/errors.ts';
import { sendEvents, sendList } from '../json-lines.ts';
import { topicNamed } from '../manage/describe-topic.ts';
import { Gateways } from '../manage/gateways.ts';
import { farEnds } from '../manage/leaders.ts';
import { administrator, onCluster, onTopic } from '../permission.ts';
import { route } from '../route.ts';

const offloadBody = z
  .object({ topic: z.string().optional(), evict: z.boolean().optional(), keepBytes: size().optional() })
  .strict()
  .refine(({ evict, keepBytes }) => evict === true || keepBytes === undefined, 'keepBytes needs "evict": true');

export const archiveRoutes = [
  route({
    method: 'POST',
    path: '/offload',
    summary: 'Seal and archive all that was acknowledged, and drop local copies if asked.',
    body: offloadBody,
    // Segments are shared, so this touches every topic, whichever it names.
    permission: {
      needs: 'Alter on the cluster, and Describe on a topic that is named',
      allows: (caller, { body: { topic: name } }) =>
        onCluster('alter').allows(caller, {}) &&
        (name === undefined || onTopic('describe').allows(caller, { params: { name } })),
    },
    async handle({ services, body: { topic, ...rest } }) {
      return services.archive.offload(
        topic === undefined ? rest : { ...rest, topic: await topicNamed(services, topic) },
      );
    },
  }),
  route({
    method: 'POST',
    path: '/verify',
    summary: 'Check the archive and the local segments, and report as it goes.',
    body: z.object({ deep: z.boolean().optional() }).strict(),
    // A fault names every topic that it touches.
    permission: administrator,
    handle(call) {
      const { verify } = call.services;
      if (!verify) throw new VarveError('usage', 'This broker verifies nothing. Run "varve verify --archive URL".');
      return sendEvents(call, verify(call.body));
    },
  }),
  route({
    method: 'GET',
    path: '/topics/:name/segments',
    summary: "List a topic's extents.",
    params: z.object({ name: z.string() }),
    permission: onTopic('describe'),
    async handle(call) {
      const { archive, kafka } = call.services;
      const topic = await topicNamed(call.services, call.params.name);
      const extents = archive.extents(topic, () => Gateways.use(kafka, (gateways) => farEnds(gateways, topic)));
      return sendList(call, extents);
    },
  }),
];
