package main

import (
	"context"
	"errors"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
)

func (a *actor) poll(poll func(context.Context) kgo.Fetches, group string) []*kgo.Record {
	time.Sleep(250 * time.Millisecond)
	limited, cancel := context.WithTimeout(ctx, time.Second)
	defer cancel()
	fetches := poll(limited)
	fetches.EachError(func(_ string, _ int32, err error) {
		if _, isLoss := errors.AsType[*kgo.ErrDataLoss](err); isLoss {
			a.note("alarm", fields{"message": err.Error()})
		} else if err != context.DeadlineExceeded {
			a.failed(err)
		}
	})
	records := fetches.Records()
	for _, r := range records {
		a.note("read", fields{"id": string(r.Key), "topic": r.Topic, "partition": r.Partition, "offset": r.Offset, "group": group})
	}
	return records
}

// Reads everything, in no group.
func (a *actor) follow() {
	client := must(kgo.NewClient(a.options(kgo.ConsumeTopics("plain", "atomic", "copies", "bulk"))...))
	for {
		a.poll(client.PollFetches, "")
	}
}

func (a *actor) inGroup(group string, more ...kgo.Opt) []kgo.Opt {
	return a.options(append(more, kgo.ConsumerGroup(group), kgo.ConsumeTopics("plain", "atomic"))...)
}

func (a *actor) consume(group string, more ...kgo.Opt) {
	client := must(kgo.NewClient(a.inGroup(group, append(more, kgo.DisableAutoCommit())...)...))
	for {
		a.poll(client.PollFetches, group)
		if len(client.UncommittedOffsets()) > 0 && !a.failed(client.CommitUncommittedOffsets(ctx)) {
			a.note("commit", fields{"group": group})
		}
	}
}

// Copies each record to the same partition of "copies", with its offset in the transaction. It aborts one in ten.
func (a *actor) copy() {
	for turn := 1; ; {
		session := must(kgo.NewGroupTransactSession(a.inGroup("copier", kgo.TransactionalID(a.name))...))
		for isWell := true; isWell; {
			records := a.poll(session.PollFetches, "copier")
			if len(records) == 0 {
				continue
			}
			if a.failed(session.Begin()) {
				break
			}
			txn, sent := a.nextID(), []*atomic.Bool{}
			for _, r := range records {
				sent = append(sent, a.send(session.Client(), "copies", r.Partition, 20, fields{"txn": txn, "copyOf": string(r.Key)}))
			}
			turn++
			isWell = a.end(session.Client(), txn, sent, turn%10 != 0, session.End)
		}
		session.Close()
	}
}
