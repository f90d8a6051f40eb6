package main

import (
	"context"
	"log"

	"github.com/twmb/franz-go/pkg/kgo"
)

type franz struct{ broker string }

var ctx = context.Background()

var franzCodecs = map[string]kgo.CompressionCodec{
	"none":   kgo.NoCompression(),
	"gzip":   kgo.GzipCompression(),
	"snappy": kgo.SnappyCompression(),
	"lz4":    kgo.Lz4Compression(),
	"zstd":   kgo.ZstdCompression(),
}

func (f franz) produce(topic, codec string, records []record) {
	client := must(kgo.NewClient(
		kgo.SeedBrokers(f.broker),
		kgo.DefaultProduceTopic(topic),
		kgo.ProducerBatchCompression(franzCodecs[codec]),
	))
	defer client.Close()
	var batch []*kgo.Record
	for _, r := range records {
		batch = append(batch, kgo.KeyStringRecord(r.key, r.value))
	}
	check(client.ProduceSync(ctx, batch...).FirstErr())
}

func (f franz) consume(from source, protocol string) {
	options := f.groupOptions(from, kgo.DisableAutoCommit())
	if protocol == "consumer" {
		options = append(options, kgo.ServerSideBalancer())
	}
	client := must(kgo.NewClient(options...))
	defer client.Close()
	for _, r := range take(client.PollFetches, from.count) {
		printRecord(r.Partition, r.Offset, r.Key, r.Value)
	}
	check(client.CommitUncommittedOffsets(ctx))
}

func (f franz) copy(from source, target, outcome string) {
	options := f.groupOptions(from, kgo.TransactionalID(from.group), kgo.DefaultProduceTopic(target))
	session := must(kgo.NewGroupTransactSession(options...))
	defer session.Close()
	var copies []*kgo.Record
	for _, r := range take(session.PollFetches, from.count) {
		copies = append(copies, kgo.KeyStringRecord(string(r.Key), outcome+" "+string(r.Value)))
	}
	check(session.Begin())
	check(session.ProduceSync(ctx, copies...).FirstErr())
	commit := outcome == "commit"
	if must(session.End(ctx, kgo.TransactionEndTry(commit))) != commit {
		log.Fatal("The transaction was aborted")
	}
}

func (f franz) groupOptions(from source, more ...kgo.Opt) []kgo.Opt {
	return append(more,
		kgo.SeedBrokers(f.broker),
		kgo.ConsumerGroup(from.group),
		kgo.ConsumeTopics(from.topic),
		kgo.FetchIsolationLevel(kgo.ReadCommitted()),
	)
}

func take(poll func(context.Context) kgo.Fetches, count int) (records []*kgo.Record) {
	for len(records) < count {
		fetches := poll(ctx)
		check(fetches.Err())
		records = append(records, fetches.Records()...)
	}
	return records
}
