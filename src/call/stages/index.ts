import {check} from './check.js';
import {checkout} from './checkout.js';
import {land} from './land.js';
import {prepare} from './prepare.js';
import {rebase} from './rebase.js';
import {review} from './review.js';
import type {Stages} from './stage.js';
import {turn} from './turn.js';

export const STAGES: Stages = {checkout, prepare, turn, check, review, rebase, land};
