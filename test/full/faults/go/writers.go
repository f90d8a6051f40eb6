package main

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
)

// The returned flag is set if the record fails.
func (a *actor) send(client *kgo.Client, topic string, partition int32, sizeBytes int, event fields) *atomic.Bool {
	id, hasFailed := a.nextID(), new(atomic.Bool)
	event["id"], event["topic"], event["partition"] = id, topic, partition
	a.note("send", event)
	record := &kgo.Record{Topic: topic, Partition: partition, Key: []byte(id), Value: make([]byte, sizeBytes)}
	client.Produce(ctx, record, func(record *kgo.Record, err error) {
		if hasFailed.Store(a.failed(err)); err == nil {
			a.note("ack", fields{"id": id, "offset": record.Offset})
		}
	})
	return hasFailed
}

func (a *actor) finish(client *kgo.Client) {
	a.failed(client.Flush(ctx))
	a.note("done", fields{})
}

func (a *actor) produce() {
	client := must(kgo.NewClient(a.options()...))
	for ; !isFinishing.Load(); time.Sleep(200 * time.Millisecond) {
		for partition := range int32(partitions) {
			a.send(client, "plain", partition, 100, fields{})
		}
	}
	a.finish(client)
}

// Each burst is one batch that is too large for a row of the catalog.
func (a *actor) burst() {
	client := must(kgo.NewClient(a.options(kgo.ManualFlushing(), kgo.ProducerBatchMaxBytes(4<<20))...))
	for partition := range bursts {
		for range 36 {
			a.send(client, "bulk", partition, 64<<10, fields{})
		}
		a.failed(client.Flush(ctx))
	}
	a.finish(client)
}

// Flushes, says how the transaction is to end, and ends it. Returns false if the client is of no more use.
func (a *actor) end(client *kgo.Client, txn string, sent []*atomic.Bool, commit bool, end ender) bool {
	a.failed(client.Flush(ctx))
	for _, hasFailed := range sent {
		commit = commit && !hasFailed.Load()
	}
	a.note("end", fields{"txn": txn, "commit": commit})
	isCommitted, err := end(ctx, kgo.TransactionEndTry(commit))
	if a.failed(err) {
		return false
	}
	a.note("ended", fields{"txn": txn, "commit": isCommitted})
	return true
}

type ender func(context.Context, kgo.TransactionEndTry) (bool, error)

// Aborts one transaction in five. One in a hundred it leaves open, along with its id, for the coordinator to time out.
func (a *actor) transact() {
	for id, turn := a.nextID(), 1; !isFinishing.Load(); time.Sleep(250 * time.Millisecond) {
		client := must(kgo.NewClient(a.options(kgo.TransactionalID(id))...))
		end := func(ctx context.Context, commit kgo.TransactionEndTry) (bool, error) {
			return bool(commit), client.EndTransaction(ctx, commit)
		}
		for isWell := true; isWell && !isFinishing.Load() && !a.failed(client.BeginTransaction()); turn++ {
			txn, sent := a.nextID(), []*atomic.Bool{}
			for step := range 3 {
				sent = append(sent, a.send(client, "atomic", int32(turn+step)%partitions, 100, fields{"txn": txn}))
				time.Sleep(100 * time.Millisecond)
			}
			if isWell = turn%100 != 10; isWell {
				isWell = a.end(client, txn, sent, turn%5 != 0, end)
			} else {
				id = a.nextID()
			}
		}
		client.Close()
	}
	a.note("done", fields{})
}
