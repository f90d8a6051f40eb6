import test from 'ava';
import { openSqliteCatalog } from '../../src/catalog/sqlite.ts';
import { catalogContract } from './contract.ts';

catalogContract(test, () => openSqliteCatalog(':memory:'));
